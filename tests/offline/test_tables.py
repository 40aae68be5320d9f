import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spc import InputError
from spc.files.importing.columns import measured, without_labels
from spc.files.importing.tables import read_table

VALUES = [25.5, -3.25, 17.0625, 0.125] * 5


def rows(template, mark="."):
    return "".join(template.format(i=i, v=str(v).replace(".", mark)) for i, v in enumerate(VALUES, 1))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def run(text, name=None, pairs=False, decimal=None, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return measured(read_table(path, decimal, pairs), name, pairs)[0].squeeze().tolist()

    return run


FORMS = {
    "a row": rows("{v}, "),
    "a row under its index": rows("{i},") + "\n" + rows("{v},"),
    "a printed list": str([np.float64(value) for value in VALUES]),
    "old Mac line ends": rows("{v}\r"),
    "one column of decimal commas": rows("{v}\n", ","),
    "a title with numbers": "Run 3 of 2024\n" + rows("{v}\n", ","),
    "quoted decimal commas": rows('{i},"{v}"\n', ","),
    "aligned columns": "time (s)  level (V)\n" + rows("  {i:3}   {v}\n"),
    "time stamps": "when;level\n" + rows("03.02.2024 10:00:{i:02};{v}\n", ","),
    "index last": rows("{v}\t{i}\n"),
    "a data frame": ",0\n" + rows("{i},{v}\n"),
    "comments and totals": "# gain 10\nn,level\n" + rows("{i},{v},\n\n") + "Total,197.2\n,,\n",
    "a total under time stamps": "when,level\n" + rows("10:00:{i:02},{v}\n") + "Total:,197.2\n",
    "a constant column": "gain,level\n" + rows("10,{v}\n"),
    "one unit": rows("{v} V\n"),
    "typographic minus": rows("{v}\n").replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_readings(read, form):
    assert read(FORMS[form]) == VALUES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_spreadsheet_reads_in_any_usual_encoding(read, encoding):
    assert (
        read("Essai du 3 février\r\n\r\nN°;U (µV)\r\n" + rows("{i};{v}\r\n", ","), encoding=encoding)
        == VALUES
    )


@given(
    values=st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=10),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_numbers_survive_any_dialect(read, values, dialect, end):
    values = [0.5, 0.25, *values]
    lines = [
        f"{index}{dialect[0]}{str(value).replace('.', dialect[1])}" for index, value in enumerate(values)
    ]
    assert read(end.join(["Title", f"n{dialect[0]}level", *lines])) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "empty"),
        ("n,level\n", "no plain numbers"),
        ("n/a\n" + rows("{v}\n"), "line 1, column 1 holds 'n/a'"),
        (rows("{v}\n") + "\nOVER\n" + rows("{v}\n"), "line 22, column 1 holds 'OVER'"),
        (rows("{i},{v}\n") + "21,1,234.5\n22,1.5\n", "line 21 .* has 3 cell"),
        (rows("{i};{v}\n", ",") + "21;1.5\n22;1,5\n", "line 21, column 2 holds '1.5'"),
        ("n,level\n0,\n" + rows("{i},{v}\n"), "line 2 .* has 1 cell"),
        ("n,level\n0,OVER\n" + rows("{i},{v}\n"), "line 2, column 2 holds 'OVER'"),
        ("Voltage\nOVLD\n" + rows("{v}\n"), "line 2, column 1 holds 'OVLD'"),
        ("+OVLD VDC\nover range\n" + rows("{v}\n"), "line 1 .*OVLD VDC"),
        (rows("{v}\n") + ">10.0\n", "line 21, column 1 holds '>10.0'"),
        ("time,U\n10:00:00,\n" + rows("10:00:{i:02},{v}\n"), "line 2 .* has 1 cell"),
        (
            "time,U\n9:59:58,hoch\n9:59:59,hoch\n" + rows("10:00:{i:02},{v}\n"),
            "line 2, column 2 holds 'hoch'",
        ),
        ("t,U\n0.2,hoch\n" + rows("{i}.1{i},{v}\n"), "line 2, column 2 holds 'hoch'"),
        (rows("{i},{v}\n") + "21,hoch\n", "line 21, column 2 holds 'hoch'"),
        ("25,47\n17,24\n20,32\n", "one number or two columns"),
        ("987\n1,234\n1,005\n", "decimals or thousands"),
        ("1;987\n2;1.234\n3;1.005\n", "decimals or thousands"),
        ("n;U\n" + "1;3.717\n2;10.511\n" * 20 + "3;748\n", "decimals or thousands"),
        ("time;U\n" + rows("10:00:{i:02};1.128,7{i:02}\n"), "line 2, column 2 holds '1.128,701'"),
        ("U,heat\n" + rows('"1,128.{i}",{v}\n'), "line 2, column 1 holds '1,128.1'"),
        (rows("1\N{NO-BREAK SPACE}0{i:02},5\n"), "line 1, .* thousands separator"),
        ("row,U\n7,\n3,1.5\n9,2.5\n4,0.5\n", "line 2 .* has 1 cell"),
        ('level\n""\n1.5\n2.5\n', "line 2, column 1 holds '.empty.'"),
        ("950 mV\n1.02 V\n980 mV\n", "units change"),
        (rows("{i},{v}V\n"), "only count up"),
        ("level,heat\n" + rows("{v},{v}1\n"), r"1 \('level'\), 2 \('heat'\)"),
        ("PK\x03\x04\0\0", "not text"),
    ],
)
def test_a_doubtful_table_is_refused_by_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("above", ["", "Title\n"])
def test_a_long_row_reads(read, above):
    assert read(above + rows("{v};", ",") * 1500) == VALUES * 1500


def test_options_settle_the_comma(read):
    assert read("25,47\n17,24\n", decimal="comma") == [25.47, 17.24]
    assert (
        read("25,47\n17,24\n", decimal="point") == read("25,47\n17,24\n", pairs=True) == [[25, 47], [17, 24]]
    )


def test_columns_are_chosen_by_name_or_number(read):
    text = "Red (V), Green (V), Blue (V)\n7,8,9\n6,5,4\n9,1,3\n"
    assert read(text, "GREEN") == read(text, "green (v)") == read(text, "2") == [8, 5, 1]
    assert read(text, "blue,red") == [[9, 7], [4, 6], [3, 9]]
    assert read(text, "all") == [[7, 8, 9], [6, 5, 4], [9, 1, 3]]
    with pytest.raises(InputError, match=r"'violet'.*Red"):
        read(text, "violet")


def test_a_keysight_scopes_channel_is_not_taken_for_a_place(read):
    text = (
        "x-axis,1,2\nsecond,Volt,Volt\n"
        "-1.00000E-06,-402.01005E-06,-201.00502E-06\n-999.00E-09,-402.01005E-06,+0.0E+00\n"
    )
    assert read(text, "CH1") == read(text, "column2") == [-402.01005e-6] * 2
    assert read(text, "ch2") == read(text, "3") == [-201.00502e-6, 0]
    for name in "12":
        with pytest.raises(InputError, match=f"Write CH{name} .* or column{name}"):
            read(text, name)


def test_a_rigol_scopes_channels_keep_their_names(read):
    text = (
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-7.000000e-03,1.000000e-05,\n"
        "0,3.040000e-01,3.120000e-01,\n1,3.200000e-01,2.960000e-01,\n2,3.040000e-01,3.120000e-01,\n"
    )
    assert (read(text, "CH1"), read(text, "CH2")) == ([0.304, 0.32, 0.304], [0.312, 0.296, 0.312])


def test_an_empty_last_column_costs_no_names(read):
    assert read("red,green,remark\n7.5,8,\n6,5,\n", "green") == [8, 5]


@pytest.mark.parametrize("header", ["", "n,mask,rest\n"])
def test_a_first_row_of_few_photons_is_not_taken_for_column_numbers(read, header):
    assert read(header + "0,1,2\n1,4,0\n2,0,3\n3,2,2\n", pairs=True) == [[1, 2], [4, 0], [0, 3], [2, 2]]


def test_groups_of_three_digits_need_not_be_thousands(read):
    assert read("123,456,789\n255,128,100\n101,202,303\n") == [
        [123, 456, 789],
        [255, 128, 100],
        [101, 202, 303],
    ]
    assert read("n;U\n1;1,234\n2;7,500\n3;2,125\n") == read("1,1.234\n2,7.500\n3,2.125\n", decimal="point")
    assert read("1,345.5\n2,120.25\n3,999.0\n") == [345.5, 120.25, 999]


def test_a_channel_that_is_absent_is_not_one_with_a_longer_number(read):
    with pytest.raises(InputError, match="no one column"):
        read("CH10,CH2\n7,8\n6,5\n", "CH1")


def test_a_column_headed_complement_comes_second(read):
    assert read("complement,mask\n7,8\n6,5\n", pairs=True) == [[8, 7], [5, 6]]


def test_patterns_lose_their_row_and_column_numbers(tmp_path):
    (tmp_path / "p.csv").write_text(",0,1,2\n0,1,0,1\n1,0,0,1\n2,1,1,0\n")
    assert without_labels(read_table(tmp_path / "p.csv").values).tolist() == [[1, 0, 1], [0, 0, 1], [1, 1, 0]]
