"""Render a price list and check that its number cells are aligned to the right."""

from xml.etree import ElementTree

import markdown

PRICES = {"Tea": 2.4, "Scone": 3.1, "Soup": 5.75}


def as_table(prices):
    rows = [f"| {name} | {price:.2f} |" for name, price in prices.items()]
    return "\n".join(["| Item | Price |", "| --- | ---: |", *rows])


heading = markdown.markdown("# Menu\n\nServed *all day*.")
table = markdown.markdown(as_table(PRICES), extensions=["tables"])  # <- changes
page = ElementTree.fromstring(f"<main>{heading}{table}</main>")
aligned = [cell.text for cell in page.iter("td") if cell.get("align") == "right"]
print(page.findtext("h1"), aligned)
