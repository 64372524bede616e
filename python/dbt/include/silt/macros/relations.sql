{% macro silt_name_list(names) -%}
  ({% for name in ([names] if names is string else names) -%}
    {{ adapter.quote(name) }}{{ ', ' if not loop.last }}
  {%- endfor %})
{%- endmacro %}

{% macro silt__create_table_as(temporary, relation, sql) -%}
  {% if temporary %}
    create or replace temporary view {{ relation }} as
  {% else %}
    {% if config.get('contract').enforced %}{{ get_assert_columns_equivalent(sql) }}{% endif %}
    create or replace table {{ relation }}
    {% if config.get('partition_by') %} partitioned by {{ silt_name_list(config.get('partition_by')) }}{% endif %}
    {% if config.get('cluster_by') %} cluster by {{ silt_name_list(config.get('cluster_by')) }}{% endif %}
    {% if config.get('tblproperties') %} tblproperties (
      {%- for key, value in config.get('tblproperties').items() -%}
        {{ adapter.quote_string(key) }} = {{ adapter.quote_string(value | lower if value is boolean else value) }}
        {{- ', ' if not loop.last }}
      {%- endfor %})
    {% endif %}
    as
  {% endif %}
  {{ sql }}
{%- endmacro %}

{% macro silt__create_view_as(relation, sql) -%}
  {% if config.get('contract').enforced %}{{ get_assert_columns_equivalent(sql) }}{% endif %}
  create or replace view {{ relation }} as
  {{ sql }}
{%- endmacro %}

{# A temporary view belongs to no database. #}
{% macro silt__make_temp_relation(base_relation, suffix) %}
  {% set renamed = base_relation.incorporate(path={'identifier': base_relation.identifier ~ suffix}) %}
  {{ return(renamed.incorporate(type='view').include(schema=false)) }}
{% endmacro %}

{% macro silt__drop_relation(relation) %}
  {% do run_query('drop ' ~ ('view' if relation.is_view else 'table') ~ ' if exists ' ~ relation) %}
{% endmacro %}

{% macro silt__rename_relation(from_relation, to_relation) %}
  {% set kind = 'view' if from_relation.is_view else 'table' %}
  {% do run_query('alter ' ~ kind ~ ' ' ~ from_relation ~ ' rename to ' ~ to_relation) %}
{% endmacro %}

{% macro silt__create_columns(relation, columns) %}
  {% do alter_relation_add_remove_columns(relation, columns, []) %}
{% endmacro %}

{% macro silt__alter_relation_add_remove_columns(relation, add_columns, remove_columns) %}
  {% for column in add_columns or [] %}
    {% do run_query('alter table ' ~ relation ~ ' add column ' ~ column.quoted ~ ' ' ~ column.data_type) %}
  {% endfor %}
  {% for column in remove_columns or [] %}
    {% do run_query('alter table ' ~ relation ~ ' drop column ' ~ column.quoted) %}
  {% endfor %}
{% endmacro %}

{% macro silt__alter_column_type(relation, column_name, new_column_type) %}
  {% do run_query('alter table ' ~ relation ~ ' alter column ' ~ adapter.quote(column_name) ~ ' type ' ~ new_column_type) %}
{% endmacro %}

{% macro silt__alter_relation_comment(relation, comment) %}
  {% if relation.is_view %}
    alter view {{ relation }} set tblproperties ('comment' = {{ adapter.quote_string(comment) }})
  {% else %}
    comment on table {{ relation }} is {{ adapter.quote_string(comment) }}
  {% endif %}
{% endmacro %}

{% macro silt__alter_column_comment(relation, columns) %}
  {% for name, column in columns.items() %}
    alter table {{ relation }} alter column {{ adapter.quote(name) }}
      comment {{ adapter.quote_string(column.description) }};
  {% endfor %}
{% endmacro %}
