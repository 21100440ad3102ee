"""pandas: reading, cleaning, encoding, grouping and dates."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, rows, table

SETUP = """
import io
import numpy as np
import pandas as pd
frame = pd.DataFrame({"key": ["b", "a", None, "b", "c"], "x": [0.5, np.nan, 2.5, -1, 4], "n": [3, 1, 3, 2, 1]})
numbers = frame[["x", "n"]].copy()
x = pd.Series([0.5, np.nan, 2.5, -1, 4, 4, np.nan])
n = pd.Series([3, 1, 3, 2, 1])
text = pd.Series(["Caf\\u00e9, na\\u00efve!", " a.b  \\u0663 ", "STRA\\u1e9eE \\u00df", ""])
kinds = pd.Series(pd.Categorical(["b", "a", "b", "b", "a"], ["c", "b", "a"]))
times = pd.to_datetime(pd.Series(["2024-01-31 12:00:00", "2024-02-29 00:30:00", "2024-03-03 23:00:00"]))
def read(content, **options):
    return pd.read_csv(io.StringIO(content), **options)
"""

READING = """
csv_missing     read("a\\nNone\\nNA\\nn/a\\nnull\\n<NA>\\n-\\nx\\n")["a"].isna()
csv_types       read("i,f,b,z,gap,big\\n1,1e3,True,007,,18446744073709551615\\n2,inf,false,08,1,1\\n")
csv_floats      read("a\\n0.1234567890123456789\\n1e-320\\n-Infinity\\n")["a"]
csv_dates       read("t\\n01/02/2024\\n13/02/2024\\n", parse_dates=["t"])["t"]
csv_header      list(read("a,a,,a.1\\n1,2,3,4\\n").columns)
to_csv          frame.to_csv().split()
json            pd.read_json(io.StringIO('[{"a": 1.0, "id": "01", "date": 1700000000000}]'))
to_json         frame.to_json(), times.to_json()
"""
CLEANING = (
    rows(
        "sum mean std median quantile skew idxmax nunique cumsum rank diff pct_change mode",
        "x.{}()",
    )
    + """
dummies         pd.get_dummies(frame["key"])
dummies_matrix  pd.get_dummies(frame).to_numpy()
factorize       pd.factorize(frame["key"])[0], kinds.cat.codes, frame["key"].astype("category").cat.codes
cut             pd.cut(x, 3).astype(str).tolist(), pd.qcut(n, 2, labels=False)
value_counts    counts = n.value_counts(); counts.index.tolist(), counts.name
fillna          x.fillna(0), pd.Series([1, None], dtype=object).fillna(0), x.interpolate(), x.ffill()
replace         pd.Series(["y", "n"]).replace({"y": 1, "n": 0}), n.replace(3, None), n.map({1: 9})
where           n.where(n > 1), n.where(n > 1, 0.0), n.clip(1.5, 2), n.shift()
astype_text     x.astype(str).tolist(), frame["key"].astype(str).isna()
to_numeric      pd.to_numeric(pd.Series(["1", "2.0", "", "x"]), errors="coerce"), pd.to_numeric(n, downcast="integer")
inferred        [str(pd.Series(items).dtype) for items in ([], ["a"], [1, None], [True, None], [np.float32(1)])]
nullable        pd.Series([1, None], dtype="Int64").to_numpy(), (pd.Series([0, 1], dtype="Float64") / 0).isna(), frame.convert_dtypes()["x"].mean()
arithmetic      n // 0, n.astype("uint8") * 200, x.astype("float32") * np.float64(2), n == "3"
empty           x[:0].sum(), x[1:2].sum(), x[1:2].max(), x[:0].prod()
numeric_only    frame.mean()
describe        numbers.describe(), numbers.corr()
window          x.rolling(2, min_periods=1).mean(), x.rolling(3).std(), x.ewm(span=3).mean(), x.expanding().max()
duplicates      frame.drop_duplicates("n").index.tolist(), x.unique(), x.isin([np.nan])
sort            frame.sort_values("key").index.tolist(), x.nlargest(3).index.tolist(), x.argsort()
"""
)
# Whether a write to one object reaches another.
WRITING = """
inplace_column  column = frame["x"]; column.fillna(0, inplace=True); frame["x"]
chained         frame["n"][0] = 9; frame["n"]
slice           part = numbers[:2]; part.iloc[0, 0] = 9; numbers["x"]
array           n.to_numpy()[0] = 9; n
upcast          n[0] = 0.5; n
whole_column    numbers.loc[:, "n"] = np.arange(5.0); numbers["n"]
by_position     pd.Series([5, 6], ["a", "b"])[0]
"""
TEXT = """
replace         text.str.replace(r"[^\\w\\s]", "").tolist(), text.str.replace(".", "_").tolist()
replace_regex   text.str.replace(r"[^\\w\\s]", "", regex=True).tolist(), text.str.replace(".", "_", regex=True).tolist()
contains        text.str.contains(r"\\d|\\bna\\w+e\\b"), frame["key"].str.contains("a"), text.str.count(r"\\w")
case            text.str.lower().tolist(), text.str.upper().tolist(), text.str.title().tolist()
split           text.str.split().tolist(), text.str.split(".").tolist(), text.str.strip().str.len()
tests           pd.Series(["\\u00b2", "\\u0663", "\\u00bd"]).str.isdigit(), text.str.match("a|.b"), text.str.extract(r"(\\w+)")[0].tolist()
"""
RESHAPING = """
group_sum       frame.groupby("key").sum()
group_mean      numbers.groupby("n").mean(), numbers.groupby("n").std()
group_unused    x[:5].groupby(kinds).sum()
group_apply     frame.groupby("n").apply(lambda group: group.shape[1]), str(frame.groupby("n")["x"].apply(lambda group: group - 1).index.tolist())
group_transform frame.groupby("key")["n"].transform("sum"), frame.groupby("key").cumcount()
group_pick      frame.groupby("n")["x"].first(), frame.groupby("n")["x"].nth(0).index.tolist(), str([key for key, _ in frame.groupby(["n"])])
merge           numbers.merge(pd.DataFrame({"n": [2, 3, 0, 3], "y": [1, 2, 3, 4]}), how="$join")
concat          pd.concat([numbers, numbers[:0].astype(object)]).dtypes.astype(str).tolist(), list(pd.concat([numbers, frame]).columns), pd.concat([n > 1, n])
pivot           frame.pivot_table("x", "key", "n"), pd.crosstab(kinds, n)
stack           numbers.stack(), numbers.melt()["value"]
apply           numbers.apply(lambda row: row["n"], axis=1), numbers.agg(np.std), numbers.to_dict("list")["n"]
index_types     [str(pd.Index(np.ones(2, dtype)).dtype) for dtype in ("int32", "float32", "bool")]
"""
DATES = """
epoch           times.astype("int64")
parse           pd.to_datetime(pd.Series(["01/02/2024", "13/02/2024", "2024-03-04"]), errors="coerce").dt.day
from_number     pd.to_datetime(pd.Series([1700000000.5]), unit="s").astype("int64"), pd.Timestamp("2024-01-02").value
fields          times.dt.dayofweek, times.dt.dayofyear, (times - times[0]).dt.total_seconds(), times.diff().dt.days
resample        pd.Series([1, 2, 3], times).resample("W").sum()
range           pd.date_range("2024-01-01", periods=3).astype("int64").tolist(), str(times.to_numpy().astype("datetime64[D]"))
to_seconds      times.astype("datetime64[s]").astype("int64")
"""


def probes(target: Target) -> Iterator[Probe]:
    joins = {how: how for how in ("inner", "outer", "right")}
    for subject, calls in {
        "read": READING,
        "clean": CLEANING,
        "write": WRITING,
        "str": TEXT,
        "reshape": RESHAPING,
        "date": DATES,
    }.items():
        yield from table(f"pandas.{subject}", calls, join=joins)
    yield from table(
        "pandas.random",
        "sample frame.sample(3, random_state=7).index.tolist(), n.sample(2, weights=n, random_state=7)",
        "seeded",
    )
