"""Catalog queries of the drivers that tests/drivers cannot run, in the shapes that their sources show."""

import pytest

NPGSQL_TYPES = """
    SELECT ns.nspname, t.oid, t.typname, t.typtype, t.typnotnull, t.elemtypoid
    FROM (  -- Npgsql's comments hold quotes (and brackets)
        SELECT oid, typnamespace, typname, typnotnull,
            CASE WHEN typcategory = 'A' THEN 'a' ELSE typtype END AS typtype,
            CASE WHEN typcategory = 'A' THEN typelem END AS elemtypoid
        FROM pg_type
    ) AS t JOIN pg_namespace AS ns ON ns.oid = typnamespace"""
POSTGREX_TYPES = """
    SELECT t.oid, t.typname, t.typsend, t.typreceive, t.typoutput, t.typinput,
        CASE WHEN typcategory = 'A' THEN t.typelem ELSE 0 END, 0, '{}'
    FROM pg_type AS t WHERE t.typrelid = 0"""
NEEDED = {"text", "varchar", "name", "bool", "int2", "int4", "int8", "float8", "json", "void", "_text"}


@pytest.mark.parametrize("sql, name_at", [(NPGSQL_TYPES, 2), (POSTGREX_TYPES, 1)], ids=["npgsql", "postgrex"])
def test_types_on_notifyd_are_described_as_postgres_describes_them(postgres, strict_notifyd, sql, name_at):
    with postgres.connect() as real, strict_notifyd.connect() as client:
        rows, real_rows = client.query(sql).rows, real.query(sql).rows
    assert NEEDED <= {row[name_at] for row in rows}
    assert [row for row in rows if row not in real_rows] == []


def test_npgsql_meets_an_element_before_its_array_on_notifyd(strict_notifyd):
    with strict_notifyd.connect() as client:
        seen = {None}
        for _, oid, *_, element in client.query(NPGSQL_TYPES).rows:
            assert element in seen
            seen.add(oid)


@pytest.mark.parametrize("sql", [
    "SELECT typ.oid, att.attname, att.atttypid FROM pg_type AS typ JOIN pg_attribute AS att ON false",
    "SELECT pg_type.oid, enumlabel FROM pg_enum JOIN pg_type ON pg_type.oid = enumtypid",
    "SELECT oid, * FROM pg_catalog.pg_type WHERE typname IN ('hstore','geometry','vector')",
], ids=["npgsql composites", "npgsql enums", "r2dbc"])
def test_search_for_extra_types_finds_none(server, sql):
    assert server.connect().query(sql).tags == ["SELECT 0"]
