"""Count the words in the paragraphs of readers' comments."""

from bs4 import BeautifulSoup

COMMENTS = [
    "<p>Lovely recipe, <b>thanks</b></p><p>I used less sugar</p>",
    "Took twice as long in my oven",
    "<div><p>Can it be frozen?</p></div>",
]


def word_count(comment):
    page = BeautifulSoup(comment, "lxml")  # <- changes
    paragraphs = [paragraph.get_text(" ") for paragraph in page.find_all("p")]
    return sum(len(paragraph.split()) for paragraph in paragraphs)


counts = [word_count(comment) for comment in COMMENTS]
print(counts, sum(counts))
