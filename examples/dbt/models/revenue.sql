{{ config(materialized='table') }}

select name, sum(amount) as paid from {{ ref('order_facts') }} where status = 'paid' group by name
