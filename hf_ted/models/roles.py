"""The names of the roles that the models know."""

CUSTOMER_ROLES = frozenset(
    {"customer", "user", "inbound", "client", "caller", "visitor", "human", "enduser", "requester", "contact", "guest"}
)
HELPDESK_ROLES = frozenset(
    {"agent", "helpdesk", "assistant", "bot", "outbound", "support", "admin", "operator", "chatbot", "gpt", "system"}
)
# Messages in these roles are addressed to a program, so they are no turns.
MACHINE_ROLES = frozenset({"system", "developer", "tool", "function"})
