"""Folders as Databricks leaves them. In a name, the number after `tid` is the job's."""

import json
from pathlib import Path

OLD, FIRST, SECOND = "part-00000-tid-1-a-1-c000", "part-00000-tid-2-b-1-c000", "part-00001-tid-2-b-2-c000"
STRAY = "part-00001-tid-2-b-3-c000"


def commit(added, removed=()):
    return json.dumps({"added": added, "removed": list(removed)})


PLAIN_EXPORT = {"_started_2": "", "_committed_2": commit([FIRST, SECOND]), "_SUCCESS": "", FIRST: None, SECOND: None}
OVERWRITTEN = PLAIN_EXPORT | {"_committed_1": commit([OLD]), "_committed_2": commit([FIRST, SECOND], [OLD])}
# Each has two live parts. None stands for a part's rows.
WHOLE = {
    "plain": PLAIN_EXPORT,
    "overwritten": OVERWRITTEN,
    "partitioned": {f"day=1 a/{name}": content for name, content in PLAIN_EXPORT.items()} | {"_SUCCESS": ""},
    "appended after a vacuum": {
        "_committed_vacuum9": commit([], ["_committed_1"]),
        "_committed_2": commit([FIRST]),
        OLD: None,
        FIRST: None,
    },
}
# Each comes with the words of its refusal.
FAULTY = {
    "removed": (OVERWRITTEN | {OLD: None}, f"'{OLD}' as removed"),
    "a failed task": (PLAIN_EXPORT | {STRAY: None}, f"commits '{STRAY}'"),
    "a running job": (PLAIN_EXPORT | {"_started_1": "", OLD: None}, f"commits '{OLD}'"),
    "started above": ({"_started_2": "", f"day=1/{FIRST}": None}, f"commits '{FIRST}'"),
    "an empty marker": (PLAIN_EXPORT | {"_committed_2": ""}, f"commits '{FIRST}'"),
    "a stranger": (PLAIN_EXPORT | {"part-copy": None}, "commits 'part-copy'"),
    "a lost part": ({name: PLAIN_EXPORT[name] for name in PLAIN_EXPORT.keys() - {SECOND}}, f"'{SECOND}' is not there"),
    "a cut marker": (PLAIN_EXPORT | {"_committed_2": '{"added":["pa'}, "does not list the files"),
}


def write_export(files, rows):
    """Writes the folder `export`, in which each part is this frame as Parquet."""
    for name, content in files.items():
        (path := Path("export", name)).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            rows.write_parquet(path)
        else:
            path.write_text(content)
