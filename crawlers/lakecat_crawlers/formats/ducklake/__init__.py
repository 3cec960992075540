"""DuckLake: tables of Parquet files, whose catalog is a set of tables in a database. No extension is loaded."""
