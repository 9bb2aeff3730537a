"""Reading users' files and tables, in steps that each know as little as they can.

1. Decode: `formats` turns bytes into cells, and knows no column's name.
2. Locate: `tables` finds the one table among them, with `header` for rows of cells and `records` for JSON.
3. Parse: `numbers` and `values` turn a column into checked numbers, and `classes` into classes.
4. Bind: `binding` gives each input its column, by a flag or by an exact name in `arguments.quantities`.
   `doubts` refuses a reading that another column contradicts, and `columns` accounts for what was read.

`runs` and `predictors` are what `certify` and `prior` read. `matrix` is what `losses` and `votes` share.
"""
