"""A table whose rows are named tuples."""

import json
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from wakeline.core.model import EMPTY
from wakeline.store.database import Database

Row = TypeVar("Row", bound=NamedTuple)


class Table(Generic[Row]):
    """Any code may read and write a row by its key.

    The methods with `where` are for the named queries in the table's own module. `where` is this
    program's own SQL; every value goes in as a parameter.
    """

    def __init__(
        self,
        name: str,
        row: type[Row],
        key: str,
        json: tuple[str, ...] = (),
        columns: Mapping[str, str] = EMPTY,
    ) -> None:
        """`columns` has the fields whose column has another name."""
        self._column = {field: columns.get(field, field) for field in row._fields}
        self._name, self._row, self._key, self._json = name, row, key, json
        self._json_at = [row._fields.index(field) for field in json]
        self._flags_at = [i for i, kind in enumerate(row.__annotations__.values()) if kind is bool]
        self._select = f"SELECT {', '.join(self._column.values())} FROM {name}"

    def select(self, db: Database, where: str = "1", *values: object) -> list[Row]:
        return list(map(self._decode, db.execute(f"{self._select} WHERE {where}", values)))

    def first(self, db: Database, where: str, *values: object) -> Row | None:
        rows = db.execute(f"{self._select} WHERE {where} LIMIT 1", values).fetchall()
        return self._decode(rows[0]) if rows else None

    def find(self, db: Database, key: object) -> Row | None:
        return self.first(db, f"{self._key} = ?", key)

    def get(self, db: Database, key: object) -> Row:
        if (row := self.find(db, key)) is None:
            raise KeyError(f"no {self._name} {key}")
        return row

    def has(self, db: Database, where: str, *values: object) -> bool:
        query = f"SELECT 1 FROM {self._name} WHERE {where} LIMIT 1"
        return bool(db.execute(query, values).fetchall())

    def count(self, db: Database, where: str = "1", *values: object) -> int:
        query = f"SELECT count(*) FROM {self._name} WHERE {where}"
        return int(db.execute(query, values).fetchone()[0])

    def insert(self, db: Database, row: Row, replace: bool = False) -> int:
        """Add a row and return its rowid. A key of 0 is chosen by SQLite."""
        fields = {k: v for k, v in row._asdict().items() if (k, v) != (self._key, 0)}
        verb, marks = "REPLACE" if replace else "INSERT", ", ".join("?" * len(fields))
        columns = ", ".join(self._column[name] for name in fields)
        query = f"{verb} INTO {self._name} ({columns}) VALUES ({marks})"
        return db.execute(query, self._encode(fields)).lastrowid or 0

    def update(self, db: Database, row: Row, **fields: Any) -> Row:
        """Write `fields` alone, and return the row with them."""
        if not fields:
            return row
        columns = ", ".join(f"{self._column[name]} = ?" for name in fields)
        query = f"UPDATE {self._name} SET {columns} WHERE {self._key} = ?"
        db.execute(query, [*self._encode(fields), getattr(row, self._key)])
        return row._replace(**fields)

    def refresh(self, db: Database, row: Row, **fields: Any) -> Row:
        """`update` for a row read in this transaction: it writes only what differs."""
        return self.update(db, row, **{k: v for k, v in fields.items() if getattr(row, k) != v})

    def delete(self, db: Database, where: str, *values: object) -> int:
        return db.execute(f"DELETE FROM {self._name} WHERE {where}", values).rowcount

    def remove(self, db: Database, key: object) -> None:
        self.delete(db, f"{self._key} = ?", key)

    def _encode(self, fields: Mapping[str, Any]) -> list[Any]:
        return [
            json.dumps(value, default=dict) if name in self._json and value is not None else value
            for name, value in fields.items()
        ]

    def _decode(self, row: tuple[Any, ...]) -> Row:
        values = list(row)
        for index in self._json_at:
            if (text := values[index]) is not None:
                values[index] = EMPTY if text == "{}" else json.loads(text)
        for index in self._flags_at:
            values[index] = bool(values[index])
        return self._row._make(values)
