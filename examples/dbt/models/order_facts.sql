{{ config(materialized='incremental', unique_key='id') }}

select id, name, status, amount, changed_on from {{ ref('named_orders') }}
{% if is_incremental() %}
where changed_on > (select max(changed_on) from {{ this }})
{% endif %}
