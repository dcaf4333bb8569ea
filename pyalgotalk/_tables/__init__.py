"""Reads the columns, labels and numbers of any table: a spreadsheet file or a data frame."""
