"""What the demo's invented customers say. `{}` is the bank."""

OUTAGE = [
    "{} your app is down, I can't log in",
    "Is the {} app down for anyone else? It won't let me sign in",
    "{} the app keeps saying service unavailable and I need to pay rent",
    "{} my transfer failed twice and now the app won't even open",
    "Stuck at the till because {} is having an outage. Embarrassing",
    "{} online banking has been down for an hour, this is unacceptable",
]
COMPLAINTS = [
    "{} I was debited for a transfer and the recipient has not been credited",
    "{} kindly reverse my failed transaction, it has been four days",
    "{} my payment has been pending since yesterday",
    "{} your ATM swallowed my card and nobody is helping",
    "My {} card was declined again for no reason",
    "{} why was I charged a maintenance fee twice this month?",
    "The fees at {} are daylight robbery",
    "{} there is an unauthorised debit on my account, this is fraud",
    "{} forty minutes on hold and then you cut me off. Terrible customer service",
    "The queue at the {} branch has not moved in an hour",
    "{} my loan repayment was taken twice and still no refund",
    "{} the app logs me out every time I try to check my balance",
]
PRAISE = [
    "Thank you {} for sorting my issue so quickly",
    "The new {} app is brilliant, so easy to use",
    "Best customer service I've had in years, well done {}",
    "{} replaced my card in a day. Impressed",
    "I love {}, they have never let me down",
]
QUESTIONS = [
    "{} what time does the high street branch open on Saturday?",
    "{} how do I order a statement?",
    "{} please check your DM",
    "{} what documents do I need to open a business account?",
    "{} can I add a second person to my savings account?",
]
NOISE = [
    "@demo_giveaways 0000000000 {} please pick me #giveaway",
    "{} my answer is C #FridayQuiz #WinBig",
    "Fresh bread every morning, find our stall opposite {} on Market Road",
]
OWN = [
    "We are sorry to hear that. Please send {} a DM and we will help",
    "Saving is easy with {}. Ask in any branch",
]
OPENINGS = ["", "", "", "", "Hello ", "Hi ", "Good day ", "Dear "]
ENDINGS = ["", "", "", ".", "!", "...", "!!"]
