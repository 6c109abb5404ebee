"""Every router of the inbox."""

from folkmoot.server.inbox import actions, case, dashboard, deliveries, live, queue, sessions

ROUTERS = (
    actions.router,
    case.router,
    dashboard.router,
    deliveries.router,
    live.router,
    queue.router,
    sessions.router,
)
