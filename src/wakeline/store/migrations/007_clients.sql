-- The columns are described in core/model.py.

ALTER TABLE session ADD COLUMN client TEXT;
