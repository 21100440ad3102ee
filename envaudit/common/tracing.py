"""Words that the tracer stores, and that the comparison of two traces goes by."""

POOL = "pool"  # the stream of threads and workers, which take their work in no fixed order

# Why a result may differ between any two runs.
CLOCK = "the clock"
PROCESS = "the process or the machine"
PATH = "a path"
ORDER = "an order that is not fixed"
UNSEEDED = "an unseeded generator"
MAY_BE_UNSEEDED = "a call that is given no seed"
VARIES = "something that varies from run to run"

# How the description of a result begins.
NOTHING = "nothing"
AN_OBJECT = "an object"  # that cannot be read
A_RECORD = "a record"  # a dict or a named tuple, of which a script may use only a part

OUTSIDE = ("a variable", "an argument", "input", "a folder")  # roles of a site
