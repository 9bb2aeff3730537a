"""Reads users' files and tables. Input that can be read in two ways is an error that names a flag.

A file goes through five steps. docs/files.md describes the rules.

1. Decode: `formats/` turns bytes into cells, without looking at column names.
2. Locate: `locate/` finds the table and its header, and returns a `sheet.Sheet` of named columns.
3. Bind: `binding` assigns a column to each input, by a flag or by a name in `arguments.quantities`.
   `headings` parses those names, and `columns` records which columns were read.
4. Parse: `numbers` turns cells into floats, and `values` converts their units and checks their ranges.
5. Check: `rows` refuses summary rows, and `conflicts` unread columns that suggest too low a result.

The entry points are `runs` for `certify`, `predictors` for `prior`, and `matrices/` for `losses`, `vote` and
`prior --losses`. `options` holds the user's flags. `saved_tables` reads back a table that the library wrote.
"""
