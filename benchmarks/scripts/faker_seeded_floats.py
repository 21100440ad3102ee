"""Build a repeatable set of product reviews for a demo database."""

from faker import Faker

Faker.seed(21)
fake = Faker("en_US")


def make_reviews(count):
    authors = [fake.name() for _ in range(count)]
    towns = [fake.city() for _ in range(count)]
    stars = [fake.pyfloat(min_value=0, max_value=5) for _ in range(count)]  # <- changes
    return list(zip(authors, towns, stars, strict=True))


reviews = make_reviews(12)
average = sum(stars for _, _, stars in reviews) / len(reviews)
print(f"first review by {reviews[0][0]} of {reviews[0][1]}, average {average:.4f}")
