import gzip
import io
import json

import numpy as np
import openpyxl
import pytest

from pacregistry.reports.files import reader
from pacregistry.reports.files.columns import Columns, Options
from pacregistry.reports.files.predictors import prior_from_file
from pacregistry.reports.files.runs import runs_from_file
from support import refused

CLEAN = "run,risk,kl,n\na,0.042,1310.5,20000\nb,0.007,88,5000\n"
RECORDS = [
    {"run": "a", "risk": 0.042, "kl": 1310.5, "n": 20000},
    {"run": "b", "risk": 0.007, "kl": 88, "n": 5000},
]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for index in sheets:
        sheet = book.create_sheet(f"runs {index}")
        for row in (["A title"], [], list(RECORDS[0]), *(list(record.values()) for record in RECORDS)):
            sheet.append(row)
        sheet["B4"].number_format = sheet["B5"].number_format = "0.0%"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def array(values):
    np.save(stream := io.BytesIO(), values)
    return stream.getvalue()


def columns(content, **options):
    options = Options(**options)
    return Columns(
        reader.parse_sheet("file", content.encode() if isinstance(content, str) else content, options.layout),
        options,
    )


def read(content, **options):
    values = runs_from_file(columns(content, **options), {"delta": 0.05}).values
    return [values[key].tolist() for key in ("risk", "kl", "n")]


SAME = {
    "clean": CLEAN,
    "tabs, CRLF, UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "spreadsheet": (
        "\ufeffMy runs, 2nd try;;;\n;;;\nRun;Risk;KL;N\na;4,2%;1.310,5;20.000\nb;0,7 %;88;5.000\n;;;\n"
    ),
    "Windows-1252": CLEAN.replace("a,", "\u00e9,").encode("cp1252"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by train.py\n" + CLEAN + "# end\n",
    "joined files": CLEAN.replace("b,", "run,risk,kl,n\nb,"),
    "spaces": CLEAN.replace(",", "   "),
    "tensors": ",Train error,KL/n,n\n0,\"tensor(0.0420, device='cuda:0')\",0.065525,20000.0\n"
    "1,[0.007],np.float64(0.0176),5e3\n",
    "thousands": 'Accuracy (%),KL divergence,n_train\n95.8,"1,310.5","20,000"\n99.3,88,"5,000"\n',
    "test columns": "test_error,risk,kl,n\n0.5,0.042,1310.5,20000\n0.5,0.007,88,5000",
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON": json.dumps(RECORDS, indent=2),
    "JSON, pasted": f"```json\n// two runs\n{json.dumps(RECORDS)}\n```\n",
    "JSON, wrapped": json.dumps({"version": 1, "runs": RECORDS}),
    "JSON, lists": json.dumps({key: [r[key] for r in RECORDS] for key in RECORDS[0]}),
    "JSON, pandas": json.dumps({key: {i: r[key] for i, r in enumerate(RECORDS)} for key in RECORDS[0]}),
    "JSON, by name": json.dumps({r["run"]: r for r in RECORDS}),
    "JSON Lines": '{"train":{"acc":0.958},"kl":1310.5,"n":20000}\n\n'
    '{"n":5000,"kl":"88","train":{"acc":0.993}}\n',
    "xlsx": workbook(1),
    "npy": array(
        np.array(
            [(0.042, 1310.5, 20000), (0.007, 88, 5000)], dtype=[("risk", "f8"), ("kl", "f8"), ("n", "i8")]
        )
    ),
}
EXPECTED = pytest.approx(np.array([[0.042, 0.007], [1310.5, 88], [20000, 5000]]), rel=1e-15)


@pytest.mark.parametrize("name", SAME)
def test_ordinary_files_read_like_the_clean_one(name):
    assert np.array(read(SAME[name])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "words", "options"),
    [
        (CLEAN.replace("run", "error"), ["2 columns", "--risk-column 'risk'"], {"columns": {"risk": "risk"}}),
        (CLEAN.replace("run", "risk"), ["2 columns", "'risk (2)'"], {"columns": {"risk": "risk (2)"}}),
        (
            CLEAN.replace("0.042", "4.2").replace("0.007", "0.7"),
            ["row 2", "4.2", "--percent"],
            {"percent": True},
        ),
        (CLEAN.replace("0.042", "4.2%"), ["row 3", "no % sign", "--no-percent"], {"percent": False}),
        (
            CLEAN.partition("\n")[2],
            ["no header", "--no-header"],
            {"header": False, "columns": {"risk": "2", "kl": "3", "n": "4"}},
        ),
        (
            CLEAN.replace("risk", "score"),
            ["no column for risk", "--risk-column"],
            {"columns": {"risk": "score"}},
        ),
        ("risk;kl;n\n42e-3;13105e-1;20.000\n7e-3;88;5.000", ["row 2", "'n'", "--decimal"], {"decimal": ","}),
        (workbook(1, 2), ["'runs 1', 'runs 2'", "--sheet"], {"sheet": "runs 2"}),
    ],
    ids=range(8),
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(content, words, options):
    with refused(*words):
        read(content)
    assert np.array(read(content, **options)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("0.007", "-1"), ["row 3, column 'risk'", "missing"]),
        (CLEAN.replace("0.007", ""), ["row 3, column 'risk'", "missing"]),
        (CLEAN.replace("88", "NaN"), ["row 3, column 'kl'", "missing"]),
        (CLEAN.replace("88", "8 nats"), ["row 3, column 'kl'", "not a number"]),
        (CLEAN.replace("5000", "50.5"), ["row 3, column 'n'", "whole"]),
        (CLEAN.replace("0.007", "0,007"), ["row 3 has 5 cell"]),
        (CLEAN + "Total,0.049,1398.5,25000", ["row 4", "summary"]),
        (CLEAN + "c,0.1", ["row 4 has 2 cell"]),
        (CLEAN.replace("a,", '"a,'), ["row 2", "quotation"]),
        ("z,0.1,1,10\n" + CLEAN, ["row 1 looks like data"]),
        (json.dumps([RECORDS[0], {"risk": True, "kl": 1, "n": 9}]), ["row 2, column 'risk'"]),
        (json.dumps(RECORDS)[:-9], ["not valid JSON"]),
        ('{"risk": [0.1], "kl": [1, 2]}', ["differ in length"]),
        ("[" * 100_000, ["nested"]),
        ("", ["empty"]),
        ('{"train": {}}', ["no values"]),
        ("risk,kl,n\n", ["no rows"]),
        (workbook(1)[:200], ["xlsx"]),
        (array(np.array([{}], dtype=object)), ["Python objects"]),
    ],
    ids=range(19),
)
def test_faults_are_located(content, words):
    with refused(*words):
        read(content)


def test_the_size_limit(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(reader.MAX_BYTES + 1)
    with refused("limit of 1024 MiB"):
        Columns.of_file(path, Options(), 1)


def test_a_large_file_of_risks():
    risks = np.random.default_rng(0).random(150_000)
    text = "risk\n" + "\n".join(map(repr, risks.tolist()))
    assert prior_from_file(columns(text), False, 10)[0].risks.tolist() == risks.tolist()
    with refused("row 150002, column 'risk'"):
        prior_from_file(columns(text + "\n7"), False, 10)


def test_a_matrix_of_losses():
    losses = array(np.array([[0, 1, 1, 0], [0, 0, 0, 1]], dtype=bool))
    assert prior_from_file(columns(losses), True, 4)[0].risks.tolist() == [0.5, 0.25]
    with refused("2 rows and 4 columns"):
        prior_from_file(columns(losses), True, 2)
    with refused("--losses"):
        prior_from_file(columns(losses), False, 4)


def test_priors_as_pandas_writes_them():
    series = "0\n0.1\n0\n0.3\n"
    with refused("--no-header or --header"):
        columns(series)
    assert prior_from_file(columns(series, header=True), False, 9)[0].risks.tolist() == [0.1, 0, 0.3]
    assert prior_from_file(columns(",0,1\n0,True,False\n1,True,True", header=True), True, 2)[
        0
    ].risks.tolist() == [0.5, 1]
    assert prior_from_file(columns("risk,proportion\n0.2,0.75\n0.1,0.25"), False, 9)[
        0
    ].weights == pytest.approx([0.75, 0.25])
    with refused("row 3", "missing"):
        prior_from_file(columns('risk\n0.1\n""\n0.2\n'), False, 9)
    with refused("row 2", "--log-weight-column"):
        prior_from_file(columns("risk,weight\n0.1,1e-400\n0.9,1"), False, 9)
