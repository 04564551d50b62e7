from tickertone.cli import main

main()
