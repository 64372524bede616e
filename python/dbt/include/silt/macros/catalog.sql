{% macro silt__list_schemas(database) %}
  {{ return(run_query('show databases')) }}
{% endmacro %}

{% macro silt__check_schema_exists(information_schema, schema) %}
  {% set query %}
    select count(*) from (show databases) as databases(name)
    where name = lower({{ adapter.quote_string(schema) }})
  {% endset %}
  {{ return(run_query(query)) }}
{% endmacro %}

{% macro silt__list_relations_without_caching(schema_relation) %}
  {% if not adapter.check_schema_exists(schema_relation.database, schema_relation.schema) %}
    {{ return([]) }}
  {% endif %}
  {% set query %}
    select {{ adapter.quote_string(schema_relation.database) }} as database, tableName as name,
           {{ adapter.quote_string(schema_relation.schema) }} as schema,
           if(viewName is null, 'table', 'view') as type
    from (show tables in {{ adapter.quote(schema_relation.schema) }}) as tables
    left join (show views in {{ adapter.quote(schema_relation.schema) }}) as views
      on viewName = tableName and not views.isTemporary
    where not tables.isTemporary
  {% endset %}
  {{ return(run_query(query)) }}
{% endmacro %}

{% macro silt__get_catalog(information_schema, schemas) %}
  {% set query %}
    select table_catalog as table_database,
           table_schema, table_name, table_type, tables.comment as table_comment,
           column_name, ordinal_position + 1 as column_index, full_data_type as column_type,
           columns.comment as column_comment, cast(null as string) as table_owner
    from information_schema.tables join information_schema.columns using (table_catalog, table_schema, table_name)
    where table_schema in (
      {%- for schema in schemas %}lower({{ adapter.quote_string(schema) }}){{ ', ' if not loop.last }}{% endfor -%}
    )
    order by table_schema, table_name, column_index
  {% endset %}
  {{ return(run_query(query)) }}
{% endmacro %}
