"""Functions for `leadrope ask --tools`."""

ORDERS = {"A-17": {"customer": "Ann", "status": "shipped"}, "B-52": {"customer": "Bo", "status": "pending"}}


def find_order(customer: str) -> list[str]:
    """Find the ids of a customer's orders."""
    return [key for key, order in ORDERS.items() if order["customer"] == customer]


def get_order(order_id: str) -> dict:
    """Get an order's customer and status."""
    return ORDERS[order_id]


def cancel_order(order_id: str) -> None:
    """Cancel an order."""
    ORDERS[order_id]["status"] = "cancelled"
