select orders.*, customers.name
from {{ ref('orders') }} as orders
join {{ ref('customers') }} as customers on customers.id = orders.customer_id
