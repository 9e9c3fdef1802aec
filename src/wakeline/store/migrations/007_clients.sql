-- The columns are described in core/model.py.

ALTER TABLE session ADD COLUMN client TEXT;
ALTER TABLE session ADD COLUMN outcome TEXT NOT NULL DEFAULT '';
