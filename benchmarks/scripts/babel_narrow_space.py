"""Write appointment reminders and count those that fit a plain ASCII text message."""

from datetime import datetime

from babel.dates import format_date, format_time
from babel.numbers import format_currency

VISITS = [(datetime(2023, 5, 8, 9, 15), 40), (datetime(2023, 5, 9, 16, 45), 62.5)]


def reminder(moment, fee):
    day = format_date(moment.date(), format="long", locale="en_US")
    hour = format_time(moment.time(), format="short", locale="en_US")  # <- changes
    price = format_currency(fee, "USD", locale="en_US")
    return f"See you on {day} at {hour}. The fee is {price}."


messages = [reminder(moment, fee) for moment, fee in VISITS]
plain = [message for message in messages if message.isascii()]
print(f"{len(plain)} of {len(messages)} reminders are plain text")
