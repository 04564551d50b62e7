"""What complaints are about, until the settings say otherwise."""

from typing import Annotated

from pydantic import StringConstraints

TopicName = Annotated[str, StringConstraints(pattern=r"^[^\t\r\n|]{1,60}$")]
TopicPhrase = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"\w")]

_PHRASES = {
    "failed transfers": "transfer*, transaction*, revers*, refund*, debited, not credited, "
    "pending, beneficiar*, recipient, payment*, wire, zelle, ussd, airtime, alert, alerts",
    "app and login": "app, apps, login*, log in, logging in, log on, sign in, password*, otp, "
    "token, online banking, internet banking, mobile banking, website, outage*, network, "
    "downtime, server*, is down, are down",
    "cards and ATMs": "card, cards, atm, atms, pos, dispens*, mastercard, visa, verve, pin, "
    "cash machine*, contactless",
    "charges": "charge*, charging, fee, fees, deduct*, overdraft*, commission, stamp duty, "
    "maintenance",
    "fraud": "fraud*, defraud*, scam*, stole*, steal*, theft, thief, thieves, hack*, phish*, "
    "unauthoris*, unauthoriz*",
    "service": "customer service*, customer care, staff, rude, queue*, branch*, response, "
    "respond*, on hold, call cent*, contact cent*, ignor*, unprofessional",
    "loans": "loan*, mortgage*, interest rate*, repay*, borrow*, credit limit, credit score",
}
COMPLAINT_TOPICS = {topic: phrases.split(", ") for topic, phrases in _PHRASES.items()}
