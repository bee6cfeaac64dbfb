import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import heplimits as hl
from heplimits.histograms import csv_files
from heplimits.histograms.contents import checked


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8", **options):
        (tmp_path / "bins.csv").write_bytes(text.encode(encoding))
        return hl.histogram(tmp_path / "bins.csv", **options)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        "0,2.5,1200\n2.5,5,7",
        "\ufefflow,high,count\r\n0,2.5,1200\r\n2.5,5,7\r\n\r\n",
        "0,2.5,1200\r2.5,5,7\r",
        'Dimuons, run 2\n\n"Low edge","High edge","Events"\n0,2.5,"1,200"\n2.5,5,7\nTotal,,1207',
        "sep=;\nvon;bis;Anzahl;;\n0;2,5;1.200;;\n;;;;\n2,5;5;7;;\n",
        "m_min\tm_max\tN\nGeV\tGeV\t-\n0\t2,5\t1 200\n2,5\t5\t7\n",
        "# lo hi n\n0.0e+00   2.5e+00 1.2e+03\n# a comment\n 2.5e+00 5.0e+00 7.0e+00 # here too\n",
        ",count,xlow,xhigh\n0,7,2.5,5\n1,1200,0,2.5\n",
        "#: Table 1\nM [GeV],M [GeV] LOW,M [GeV] HIGH,Dimuons\n1.25,0,2.5,1200\n3.75,2.5,5,7\n",
        "| lowEdge | highEdge | count |\n|---|---|---|\n| 0 | 2.5 | 1200 |\n| 2.5 | 5 | 7 |\n",
        "-inf,0,3\n0,2.5,1200\n2.5,5,7\n5,inf,4\n",
        "low,high,count,error\n0,2.5,1200,34.6\n2.5,5,7,2.6\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    found = read(text)
    assert_array_equal(found.edges, [0, 2.5, 5])
    assert_array_equal([found.counts, found.variances], [[1200, 7]] * 2)


def test_a_legacy_encoding_matters_only_to_the_header(read):
    assert read("low (µm),high (µm),count\n0,1,4\n", "cp1252").counts[0] == 4


def test_weights_and_flow_rows(read):
    errors = read("low,high,sum,error\n0,1,\N{MINUS SIGN}1.5,1.5\n1,inf,4,2\n", flow="fold")
    assert_array_equal([errors.counts, errors.variances], [[2.5], [6.25]])
    assert read("low,high,sumw,sumw2\n0,1,3,1.5\n").variances[0] == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row"),
        ("0.5,12\n1.5,14\n", "found 2 columns"),
        ("0,1,12,3.4\n", "either error or variance"),
        ("centre,count,error\n0.5,12,3.4\n", "'centre'"),
        ("0;1;1.234\n1;2;987\n", "line 1: '1.234' could be 1.234 or 1234"),
        ("0\t1\t1,234\n1\t2\t987\n", "could be 1234 or 1.234"),
        ("0;0,5;1\n0.5;1;2\n", "decimal comma"),
        ("0,1,5\n1,2,n/a\n2,3,4\n", "line 2: 'n/a' is not a number"),
        ("#DIV/0!,1,5\n1,2,4\n", "line 1: '#DIV/0!' is not a number"),
        ("0,1,5\n#REF!,#REF!,4\n", "line 2: '#REF!' is not a number"),
        ("0,1,5\n1,2,4\n2", "line 3: expected 3 values, found 1"),
        ("0,1,5\n1,2,1,234\n", "line 2: expected 3 values, found 4"),
        ("0,1,5\n2,3,4\n", "line 1 ends at 1, but the next, on line 2, starts at 2"),
        ("0,1,5\n0,1,5\n", "every bin once"),
        ("5,0,1\n", "not below the high edge"),
        ("0,1,-2\n", "line 1: the count is -2"),
        ("low,high,ttbar,wjets\n0,1,2,3\n", "'ttbar' and 'wjets'"),
        ("0,1,2\n".encode("utf-16-le").decode(), "not UTF-8"),
        pytest.param("\n" * (csv_files.MOST_LINES + 1), "too large", id="many lines"),
        pytest.param("1," * 10_000, "too long", id="long line"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(hl.InputError, match=message):
        read(text)


def parse(text):
    return checked(csv_files.read_csv(io.BytesIO(text.encode())), fold=True, role="data")


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=6, unique_by=lambda x: round(x, 3)),
    st.sampled_from(", ;\t"),
    st.integers(0, 10**9),
)
def test_what_numpy_writes_is_read_exactly(edges, delimiter, count):
    edges, text = np.sort(edges), io.StringIO()
    counts = count + np.arange(len(edges) - 1)
    np.savetxt(text, np.column_stack([edges[:-1], edges[1:], counts]), delimiter=delimiter)
    found = parse(text.getvalue())
    assert_array_equal(found.edges, edges)
    assert_array_equal(found.counts, counts)


CELLS = st.sampled_from(
    ["0", "1", "2", "-1", "1,5", "1.234", "1e999", "-inf", "inf", "1e200", "", '"', "#", "#N/A"]
) | st.sampled_from(["low", "high", "count", "error", "variance", "\N{ARABIC-INDIC DIGIT ONE}"])


@given(
    st.lists(st.lists(CELLS | st.text(max_size=3), max_size=5), max_size=5), st.sampled_from(",; ")
)
def test_any_table_gives_a_sound_histogram_or_an_input_error(rows, delimiter):
    for start in ("", delimiter.join(["low", "high", "count", "error\n-1", "0", "1", "2\n"])):
        try:
            found = parse(start + "\n".join(delimiter.join(row) for row in rows))
        except hl.InputError:
            continue
        assert np.isfinite([found.counts, found.variances, found.widths]).all()
