"""The mathematics: lock-free updates of weight tables, in place. Private."""
