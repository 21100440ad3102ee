"""Work out how many full crates the warehouse can ship."""

import sqlalchemy as sa

STOCK = [{"bottles": 50, "per_crate": 12}, {"bottles": 31, "per_crate": 6}]
tables = sa.MetaData()
stock = sa.Table(
    "stock", tables, sa.Column("bottles", sa.Integer), sa.Column("per_crate", sa.Integer)
)


def full_crates(connection):
    query = sa.select(stock.c.bottles / stock.c.per_crate)  # <- changes
    return sum(connection.execute(query).scalars())


engine = sa.create_engine("sqlite://")
tables.create_all(engine)
with engine.begin() as connection:
    connection.execute(stock.insert(), STOCK)
    bottles = connection.execute(sa.select(sa.func.sum(stock.c.bottles))).scalar()
    crates = full_crates(connection)
print(f"{bottles} bottles fill {float(crates):.2f} crates")
