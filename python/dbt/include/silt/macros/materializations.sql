{# CREATE OR REPLACE is atomic and keeps a table's history, so nothing is built aside and renamed. #}

{% macro silt_make_room(target) %}
  {% set old = load_cached_relation(this) %}
  {% if old and old.type != target.type %}{% do adapter.drop_relation(old) %}{% endif %}
{% endmacro %}

{% macro silt_materialize(target, statement_text) %}
  {% call statement('main') %}{{ statement_text }}{% endcall %}
  {% do apply_grants(target, config.get('grants'), should_revoke=false) %}
  {% do persist_docs(target, model) %}
  {{ run_hooks(post_hooks) }}
{% endmacro %}

{% materialization table, adapter='silt' %}
  {% set target = this.incorporate(type='table') %}
  {{ run_hooks(pre_hooks) }}
  {% do silt_make_room(target) %}
  {% do silt_materialize(target, create_table_as(false, target, sql)) %}
  {{ return({'relations': [target]}) }}
{% endmaterialization %}

{% materialization view, adapter='silt' %}
  {% set target = this.incorporate(type='view') %}
  {{ run_hooks(pre_hooks) }}
  {% do silt_make_room(target) %}
  {% do silt_materialize(target, create_view_as(target, sql)) %}
  {{ return({'relations': [target]}) }}
{% endmaterialization %}

{% materialization incremental, adapter='silt' %}
  {% set target = this.incorporate(type='table') %}
  {% set old = load_cached_relation(this) %}
  {{ run_hooks(pre_hooks) }}
  {% if not old or old.is_view or should_full_refresh() %}
    {% do silt_make_room(target) %}
    {% do silt_materialize(target, create_table_as(false, target, sql)) %}
  {% else %}
    {% set fresh = make_temp_relation(target) %}
    {% do run_query(create_table_as(true, fresh, sql)) %}
    {% set on_change = incremental_validate_on_schema_change(config.get('on_schema_change'), default='ignore') %}
    {% set columns = process_schema_changes(on_change, fresh, old) or adapter.get_columns_in_relation(old) %}
    {% set strategy = adapter.get_incremental_strategy_macro(context, config.get('incremental_strategy') or 'merge') %}
    {% do silt_materialize(target, strategy({
      'target_relation': target,
      'temp_relation': fresh,
      'unique_key': config.get('unique_key'),
      'dest_columns': columns,
      'incremental_predicates': config.get('predicates') or config.get('incremental_predicates'),
    })) %}
    {% do adapter.drop_relation(fresh) %}
  {% endif %}
  {{ return({'relations': [target]}) }}
{% endmaterialization %}

{# A seed is loaded by one statement, which also makes or replaces its table. #}

{% macro silt__create_csv_table(model, agate_table) %}{{ return('') }}{% endmacro %}

{% macro silt__reset_csv_table(model, full_refresh, old_relation, agate_table) %}{{ return('') }}{% endmacro %}

{% macro silt__load_csv_rows(model, agate_table) %}
  {% set types = model['config'].get('column_types', {}) %}
  {% do adapter.register_seed('dbt_seed_cells', agate_table) %}
  {% set query %}
    select {% for name in agate_table.column_names -%}
      cast({{ adapter.quote(name) }} as {{ types.get(name) or adapter.convert_type(agate_table, loop.index0) }})
        as {{ adapter.quote(name) }}{{ ', ' if not loop.last }}
    {%- endfor %}
    from dbt_seed_cells
  {% endset %}
  {% set statement_text = create_table_as(false, this, query) %}
  {% do run_query(statement_text ~ '; drop view dbt_seed_cells') %}
  {{ return(statement_text) }}
{% endmacro %}

{% macro silt__post_snapshot(staging_relation) %}
  {% do adapter.drop_relation(staging_relation) %}
{% endmacro %}
