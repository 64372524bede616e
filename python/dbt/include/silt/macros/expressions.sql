{% macro silt__current_timestamp() -%} current_timestamp() {%- endmacro %}

{% macro silt__snapshot_string_as_time(timestamp) -%}
  cast({{ adapter.quote_string(timestamp) }} as timestamp)
{%- endmacro %}

{% macro silt__snapshot_hash_arguments(arguments) -%}
  md5({% for argument in arguments -%}
    coalesce(cast({{ argument }} as string), ''){{ " || '|' || " if not loop.last }}
  {%- endfor %})
{%- endmacro %}

{% macro silt__safe_cast(field, type) -%} try_cast({{ field }} as {{ type }}) {%- endmacro %}

{% macro silt__escape_single_quotes(expression) -%} {{ expression | replace("'", "\\'") }} {%- endmacro %}
