import csv
import io
from datetime import date

import lxml.html
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from docclust_spark.errors import UsageError
from docclust_spark.export import SHEET_ROWS, clusters_html, write_csv, write_xlsx


def test_documents_as_csv_have_a_row_each(run_cli, result, tmp_path):
    assert run_cli("export", result, "documents", "-o", tmp_path / "all.csv").status == 0
    with open(tmp_path / "all.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    stored = pq.read_table(result / "documents").to_pylist()
    assert [row["id"] for row in rows] == [row["id"].replace("=1+1", "'=1+1") for row in stored]
    assert [row["cluster"] for row in rows] == ["" if row["status"] else str(row["cluster"]) for row in stored]
    assert [row["date"] for row in rows] == [row["date"] for row in stored]


def test_clusters_go_to_standard_output_or_a_workbook(run_cli, result, tmp_path):
    stored = pq.read_table(result / "clusters").to_pylist()
    printed = list(csv.DictReader(io.StringIO(run_cli("export", result).out)))
    assert [row["terms"].split("; ") for row in printed] == [row["terms"] for row in stored]
    assert run_cli("export", result, "-o", tmp_path / "clusters.XLSX").status == 0
    header, *rows = openpyxl.load_workbook(tmp_path / "clusters.XLSX").active.values
    assert header[:3] == ("cluster", "label", "size")
    assert [row[:3] for row in rows] == [(row["cluster"], row["label"], row["size"]) for row in stored]


def test_a_file_is_replaced_only_on_request(run_cli, result, tmp_path):
    (target := tmp_path / "mine.csv").write_text("notes")
    assert run_cli("export", result, "-o", target).status == 2
    assert target.read_text() == "notes"
    assert run_cli("export", result, "-o", target, "--overwrite").status == 0
    assert "label" in target.read_text() and list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize(("name", "cause"), [("out.xls", ".xlsx"), ("missing/out.csv", "no folder")])
def test_a_wrong_output_is_named(run_cli, result, tmp_path, name, cause):
    outcome = run_cli("export", result, "-o", tmp_path / name)
    assert outcome.status == 2 and cause in outcome.err


@given(st.lists(st.text('=+-@ a;,"\t\r\n', max_size=6), min_size=1, max_size=3))
def test_no_csv_cell_is_a_formula_whatever_separator_reads_it(cells):
    write_csv([cells], file := io.StringIO(newline=""))

    def read(separator):
        return list(csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=separator))

    assert [cell.replace("'", "") for cell in read(",")[0]] == cells
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for s in ",;\t" for row in read(s) for cell in row)


def test_a_workbook_holds_text_unchanged_and_numbers_as_numbers(tmp_path):
    texts = ["=1+1", "{=SUM(1)}", "007", "http://example.org", "<r>x</r>", "<r><t>&</r>"]
    others = [-3, 0.25, True, 2**60, float("nan"), date(1850, 1, 2), date(2024, 3, 5)]
    write_xlsx(1, iter([["=name"] * 13, texts + others]), tmp_path / "out.xlsx", "documents")
    header, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    assert [cell.value for cell in row[:-1]] == [*texts, -3, 0.25, True, str(2**60), "nan", "1850-01-02"]
    assert row[-1].value.date() == date(2024, 3, 5)
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in header + row)


def test_too_many_rows_for_a_sheet_are_refused_at_once(tmp_path):
    with pytest.raises(UsageError, match="csv"):
        write_xlsx(SHEET_ROWS, iter([]), tmp_path / "out.xlsx", "documents")


def test_the_notebook_table_shows_the_largest_clusters_as_text(markup):
    rows = [{"cluster": n, "label": markup, "size": n, "cohesion": 0.5, "terms": ["<i>"]} for n in range(150)]
    table = lxml.html.fromstring(clusters_html(pa.Table.from_pylist(rows)))
    assert [cell.text for cell in table.find("tbody")[0]] == ["149", markup, "149", "0.50", "<i>"]
    assert len(table.find("tbody")) == 100 and "150 clusters" in table.findtext("caption")
