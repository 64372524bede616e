# dbt takes this for the release of dbt that the adapter is written for.
version = "1.11.0"
