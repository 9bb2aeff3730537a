import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import pytest
import xlsxwriter

from pacregistry import certify_table
from pacregistry.io import sheet
from support import read, refused, runs

CLEAN = "run,risk,kl,n\na,0.042,1310.5,20000\nb,0.007,88,5000\n"
NUMBERED = CLEAN.replace("a,", "0,").replace("b,", "1,")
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


def archive(**arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def with_formula(formula, value=0, calculated=False):
    """The first risk as a formula, with the value that the writer stored for it."""
    book = xlsxwriter.Workbook(stream := io.BytesIO())
    book.calc_on_load = not calculated
    sheet = book.add_worksheet()
    for index, row in enumerate([list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]):
        sheet.write_row(index, 0, row)
    sheet.write_formula("B2", formula, None, value)
    book.close()
    return stream.getvalue()


SAME = {
    "clean": CLEAN,
    "tabs, CRLF, UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "spreadsheet": (
        "\ufeffMy runs, 2nd try;;;\n;;;\nRun;Risk;KL;N\na;4,2%;1.310,5;20.000\nb;0,7 %;88;5.000\n;;;\n"
    ),
    "Windows-1252": CLEAN.replace("a,", "\u00e9,").encode("cp1252"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by train.py\n" + CLEAN + "# end\n",
    "many comments": "# lr = 0.1\n" * 100 + CLEAN,
    "joined files": CLEAN.replace("b,", "run,risk,kl,n\nb,"),
    "R": '"risk" "kl" "n"\n"1" 0.042 1310.5 20000\n"2" 0.007 88 5000\n',
    "a title with a year": "Learnt priors 2024, all choices: 2024-05-01\n" + CLEAN,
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
    "JSON, by name beside settings": json.dumps(
        {"config": {"lr": 0.1}, "runs": {r["run"]: r for r in RECORDS}}
    ),
    "JSON, a default": json.dumps({"n": 5000, "runs": [RECORDS[0], {"risk": 0.007, "kl": 88}]}),
    "JSON, appended": json.dumps(RECORDS[:1]) + json.dumps(RECORDS[1:]),
    "Markdown": "| run | risk | kl | n |\n|---|---|--:|---|\n"
    "| a | 0.042 | 1310.5 | 20000 |\n| b | 0.007 | 88 | 5000 |",
    "savetxt": "# made by train.py: risk, kl\n# risk kl n\n0.042 1310.5 2e4\n0.007\t88 5e3\n",
    "savetxt, commas": "# risk,kl,n\n0.042,1310.5,2e4\n0.007,88,5e3\n",
    "bits": f"risk,kl (bits),n\n0.042,{1310.5 / np.log(2)},20000\n0.007,{88 / np.log(2)},5000",
    "a line break in a name": CLEAN.replace("a,", '"a\nb",'),
    "colour codes": CLEAN.replace("a,", "\x1b[32ma\x1b[0m,"),
    "a very long cell": CLEAN.replace("a,", "a" * 200_000 + ","),
    "a drawn grid": "+---+\n| risk | kl | n |\n+===+\n| 0.042 | 1310.5 | 2e4 |\n+---+\n| 0.007 | 88 | 5e3 |",
    "a title of two words above names of two": "My runs\n"
    + CLEAN.replace("run,", "the run,").replace("a,", "a 1,").replace("b,", "b 2,"),
    "a title with commas": "Results, March\nrisk;kl;n\n0,042;1310,5;20000\n0,007;88;5000",
    "spaces and decimal commas": "risk kl n\n0,042 1310,5 20000\n0,007 88 5000",
    "lists": "seeds,risk,kl,n\n1;2;3;4;5;6;7;8;9,0.042,1310.5,2e4\n1;2;3;4;5;6;7;8;9,0.007,88,5e3",
    "settings above": "lr,0.1\nseed,1\n\nrisk,kl,n\n0.042,1310.5,2e4\n0.007,88,5e3",
    "savetxt, tabs": "# risk kl n\n0.042\t1310.5\t2e4\n0.007\t88\t5e3\n",
    "aligned with tabs": "risk\t\tkl\tn\n0.042\t1310.5\t2e4\n0.007\t88\t\t5e3\n",
    "R, named rows": '"risk" "kl" "n"\n"mlp" 0.042 1310.5 20000\n"7" 0.007 88 5000\n',
    "a user's own column holds": CLEAN.replace("run,", "confidence,holds,")
    .replace("a,", "0.9,a,")
    .replace("b,", "1,b,"),
    "quoted, with a last empty cell": '"risk";"kl";"n"\n"0.042";"1310.5";"2e4";\n"0.007";"88";"5e3";\n',
    "R, under a title": 'My runs\n"risk" "kl" "n"\n"1" 0.042 1310.5 20000\n"2" 0.007 88 5000\n',
    "quoted, with a gap": '"risk";"kl";"n";"run"\n"0.042";"1310.5";"2e4";""\n"0.007";"88";"5e3";"b"',
    "ratios": "risk,kl,n\n42/1000,1310.5,2e4\n7 / 1000,88,5e3",
    "xlsx": workbook(1),
    "xlsx, computed": with_formula("=42/1000", 0.042, calculated=True),
    "npz": archive(risk=[0.042, 0.007], kl=[1310.5, 88], n=[20000, 5000]),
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
        (
            NUMBERED.replace("run", "error"),
            ["'error' = 0, 'risk' = 0.042", "--risk-column"],
            {"risk_column": "risk"},
        ),
        (NUMBERED.replace("run", "risk"), ["2 columns", "'risk (2)'"], {"risk_column": "risk (2)"}),
        (
            "risk;kl;n;a|b|c|d\n0.042;1310.5;2e4;|1234567|1234567|\n0.007;88;5e3;|12345|123|",
            ["';' or '|'", "--delimiter"],
            {"delimiter": ";"},
        ),
        (
            CLEAN.replace("0.042", "4.2").replace("0.007", "0.7"),
            ["row 2", "4.2", "--percent"],
            {"percent": True},
        ),
        (CLEAN.replace("0.042", "4.2%"), ["row 3", "no % sign", "--no-percent"], {"percent": False}),
        (
            CLEAN.partition("\n")[2],
            ["no header", "--no-header"],
            {"header": False, "risk_column": "2", "kl_column": "3", "n_column": "4"},
        ),
        (
            CLEAN.replace("risk", "score"),
            ["no column for risk", "--risk-column"],
            {"risk_column": "score"},
        ),
        ("risk;kl;n\n42e-3;13105e-1;20.000\n7e-3;88;5.000", ["row 2", "'n'", "--decimal"], {"decimal": ","}),
        (workbook(1, 2), ["--sheet 'runs 1', --sheet 'runs 2'"], {"sheet": "runs 2"}),
        (CLEAN.replace("risk", "cert_risk"), ["no column for risk"], {"risk_column": "cert_risk"}),
        (CLEAN.replace("risk", "mc_risk"), ["Monte Carlo", "--risk-column"], {"risk_column": "mc_risk"}),
        (CLEAN.replace("kl", "total_kl"), ["--kl-column", "'total_kl' = 1310.5"], {"kl_column": "total_kl"}),
        (
            CLEAN.replace(",n", ",train_set_size"),
            ["--n-column", "'train_set_size' = 20000"],
            {"n_column": "4"},
        ),
        (
            "Base Train Accuracy,kl,n\n0.958,1310.5,2e4\n0.993,88,5e3",
            ["--accuracy-column", "'Base Train Accuracy' = 0.958"],
            {"accuracy_column": "1"},
        ),
        *(
            (f"risk,{name},n\n0.042,1.3105,2e4\n0.007,0.088,5e3", [name, "--scale"], {"scale": {"kl": 1000}})
            for name in ("KL (x1000)", "kl/1000", "kl [k]", "KL (in thousands)", "kl \u00d7 10^3", "kl (1e3)")
        ),
        *(
            (f"{name},risk,kl,n\n9,0.042,1310.5,2e4\n9,0.007,88,5e3", [name, flag], {"ignore_column": name})
            for name, flag in (
                ("sweep.prior_choices", "--choices-column"),
                ("numCandidates", "--choices-column"),
                ("eval/posterior_samples", "--mc-samples"),
            )
        ),
        ("run,a,b\nrisk,0.042,0.007\nkl,1310.5,88\nn,2e4,5e3", ["--transpose"], {"transpose": True}),
        *(
            (content, ["'choices' may be", "--choices"], {"ignore_column": "choices"})
            for content in (
                "# a\n# b\n# c\n# lr=0.1, choices=20\n" + CLEAN,
                "choices,20\n\n" + CLEAN,
                json.dumps([run | {"args": "{'choices': 20}"} for run in RECORDS]),
                json.dumps({"config": [{"choices": 20}], "runs": RECORDS}),
            )
        ),
        (
            json.dumps({"certificate": {"mc_samples": 9}, "runs": RECORDS}),
            ["'certificate.mc_samples'", "--mc-samples"],
            {"ignore_column": "certificate.mc_samples"},
        ),
        (CLEAN.replace("risk", "mcrisk"), ["Monte Carlo"], {"risk_column": "mcrisk"}),
        (CLEAN.replace(",", ":"), ["no column for risk"], {"delimiter": ":"}),
        (CLEAN + "c,,1,10", ["row 4", "--skip-incomplete"], {"skip_incomplete": True}),
        (CLEAN.encode("cp037"), ["file"], {"encoding": "cp037"}),
        (json.dumps({"old": RECORDS[:1], "new": RECORDS}), ["--sheet 'new'"], {"sheet": "new"}),
        (
            json.dumps({"error": 0.001, "runs": RECORDS}),
            ["--sheet '.'"],
            {"sheet": "runs", "risk_column": "risk"},
        ),
    ],
    ids=lambda value: "",
)
def test_an_ambiguous_file_names_the_flag_that_resolves_it(content, words, options):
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
        (CLEAN.replace("a,", ",%,bits,1\na,", 1).replace("%", "pct"), ["row 2", "pct is not a number"]),
        ("risk,kl,n\n0,1,3,5000\n1,0,4,5000", ["row 2 has 4 cell"]),
        ("risk\n0.1", ["no column for n", "no column for kl"]),
        (CLEAN.replace("b,", "#b,"), ["row 3", "comment or data"]),
        (CLEAN.replace(",", ";") + "Source: our lab", ["row 4 has 1 cell"]),
        ('"run";"risk";"kl";"n"\n"1";"0.1";"9"\n"2";"0.1";"9";"100"', ["row 2 has 3 cell"]),
        ('{"a": {"risk": 0.1, "kl": 20, "n": 99}, "b": {"kl": 30, "n": 99}}', ["row 2", "is missing"]),
        (CLEAN + "c,0.1", ["row 4 has 2 cell"]),
        (CLEAN.replace("a,", '"a,'), ["row 2", "quotation"]),
        ("z,0.1,1,10\n" + CLEAN, ["row 1 looks like data"]),
        (json.dumps([RECORDS[0], {"risk": True, "kl": 1, "n": 9}]), ["row 2, column 'risk'"]),
        (json.dumps(RECORDS)[:-9], ["not valid JSON"]),
        ('{"risk": [0.1], "kl": [1, 2]}', ["differ in length"]),
        ("[" * 100_000, ["recursion"]),
        ("", ["empty"]),
        ('{"train": {}}', ["no values"]),
        ("risk,kl,n\n", ["no rows"]),
        (workbook(1)[:200], ["xlsx"]),
        (array(np.array([{}], dtype=object)), ["Python objects"]),
        (with_formula("=42/1000"), ["row 2, column 'risk'", "formula"]),
        (with_formula("=42/1000", calculated=True), ["row 2, column 'risk'", "formula"]),
        ('{"risk": 0.1, "kl": [1, 5], "n": 99}', ["'risk' is one value for 2 rows"]),
        ('{"kl": 1, "n": 99, "epochs": [{"risk": 0.2}, {"risk": 0.1}]}', ["'kl' is one value for 2 rows"]),
        ('{"risk": 0.1, "kl": 1, "kl": 50, "n": 99}', ["'kl' more than once"]),
        ("risk,kl,n,,\n0,1,3,5000,", ["row 2 has 4 cell"]),
        ("risk\tkl\tn\n3e-2\t1.250\t100", ["row 2, column 'kl'", "1.25 or 1250"]),
        ("risk,kl (%),n\n0.1,3,100", ["column 'kl (%)'", "percentage"]),
        (CLEAN.replace("88", "-0.5"), ["row 3, column 'kl'", "must be in [0"]),
        (CLEAN.replace("88", "8_8"), ["row 3, column 'kl'", "not a number"]),
        (CLEAN.replace("a,", '"a\n\n",').replace("88", "x"), ["row 5, column 'kl'"]),
        ('{"risk": 0.1, "kl": 9, "n": 9}\n\n{"risk": 7, "kl": 9, "n": 9}', ["row 3, column 'risk'"]),
        (b"%PDF-1.4 \x00\x01", ["not seem to be text"]),
    ],
    ids=lambda value: "",
)
def test_errors_name_the_row_and_column(content, words):
    with refused(*words):
        read(content)


@pytest.mark.parametrize(
    ("name", "risk"),
    [
        ("error at 50% sparsity", 0.12),
        ("95th percentile error", 0.12),
        ("error, 10 pct noise", 0.12),
        ("error at 50% sparsity (%)", 0.0012),
        ("top1 error [%]", 0.0012),
        ("error_pct", 0.0012),
        ("Error in percent", 0.0012),
    ],
)
def test_a_percent_sign_is_a_unit_only_when_it_stands_alone(name, risk):
    assert read(f'"{name}",kl,n\n0.12,9,100', risk_column=name)[0] == [risk]


def test_a_percent_sign_that_may_be_about_something_else():
    content, name = "error vs % pruned,kl,n\n0.12,9,100", "error vs % pruned"
    with refused("may need one", "--no-percent"):
        read(content, risk_column=name)
    assert read(content, risk_column=name, percent=False)[0] == [0.12]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("rows", [1, 20_000])
def test_encodings(encoding, rows):
    name = "caf\u00e9 \u20ac" if encoding == "cp1252" else "\u03b4 caf\u00e9"
    text = "run,risk,kl,n\n" + "plain,0.1,9,100\n" * (rows - 1) + f"{name},0.1,9,100\n"
    assert runs(text.encode(encoding))[-1]["run"] == name


def test_a_new_key_in_every_row_is_dropped():
    found = runs("\n".join(json.dumps(RECORDS[0] | {f"step {i}": i}) for i in range(1000)))
    assert list(found[0])[:5] == [*RECORDS[0], "maurer"]
    assert "and 992 more" in " ".join(found.notes)


def test_a_row_of_units_is_not_left_out_as_incomplete():
    with refused("row 2", "thousands seems to be a unit"):
        read(CLEAN.replace("a,", ",,thousands,\na,", 1), skip_incomplete=True)


def test_a_strict_workbook_is_named_as_such():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as strict:
        strict.writestr(
            "xl/workbook.xml", '<workbook xmlns="http://purl.oclc.org/ooxml/spreadsheetml/main"/>'
        )
    with refused("Strict Open XML"):
        read(stream.getvalue())


def test_the_limits(tmp_path, monkeypatch):
    with (path := tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(sheet.MAX_BYTES + 1)
    with refused("limit of 1024 MiB"):
        certify_table(path)
    with refused("limit of 2,000,000 columns"):
        read("0," * 2_000_001, header=False, delimiter=",", encoding="ascii")
    monkeypatch.setattr("pacregistry.io.sheet.MAX_CELLS", 10)
    with refused("limit of 10 cells"):
        read(CLEAN)
    monkeypatch.setattr(sheet, "MAX_BYTES", 1000)
    for packed in (gzip.compress(b"0" * 1001), workbook(1)):
        with refused("packed or unpacked"):
            read(packed)


def test_standard_input_closed(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with refused("standard input", "closed"):
        certify_table("-")
