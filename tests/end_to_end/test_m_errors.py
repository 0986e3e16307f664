"""Where an error of M is placed, and which errors no handler may hide."""


def test_a_cell_error_belongs_to_the_step_that_made_it(weft, tmp_path):
    (tmp_path / "q.pq").write_text(
        'let Source = #table({"a"}, {{"1"}, {"q"}}),\n'
        '    Typed = Table.TransformColumnTypes(Source, {"a", Int64.Type}),\n'
        '    More = Table.AddColumn(Typed, "b", each [a] * 2)\n'
        "in More"
    )
    message = weft.fails("run", "q.pq")
    assert "q.pq:2:13" in message and "the step 'Typed'" in message and "row 2" in message


def test_try_hides_a_misspelling_but_not_what_weft_lacks(weft):
    assert weft.json("eval", "--lang", "m", "try Text.Lenght(1) otherwise 0") == {"value": 0}
    message = weft.fails("eval", "--lang", "m", 'try Web.Page("") otherwise 0')
    assert "weft does not have Web.Page" in message
