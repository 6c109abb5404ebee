"""Every router of the inbox."""

from folkmoot.server.inbox import actions, admin, case, dashboard, deliveries, live, people, queue, sessions

ROUTERS = (
    actions.router,
    admin.router,
    case.router,
    dashboard.router,
    deliveries.router,
    live.router,
    people.router,
    queue.router,
    sessions.router,
)
