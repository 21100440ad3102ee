"""Choose the three machines that are most overdue for inspection."""

import duckdb

MACHINES = [("lathe", 2019), ("press", None), ("drill", 2022), ("saw", 2017), ("kiln", 2021)]


def load(rows):
    database = duckdb.connect()
    database.execute("create table machines (name varchar, inspected integer)")
    database.executemany("insert into machines values (?, ?)", rows)
    return database


database = load(MACHINES)
(total,) = database.execute("select count(*) from machines").fetchone()
machines = database.table("machines")
overdue = machines.order("inspected").limit(3)  # <- changes
names = [name for name, _ in overdue.fetchall()]
print(f"inspect {names} out of {total}")
