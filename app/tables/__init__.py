"""Users' tables. Every source becomes a `Sheet` of text first, and whole columns are typed afterwards."""
