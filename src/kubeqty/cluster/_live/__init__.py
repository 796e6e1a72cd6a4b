Health = Watcher = snapshot = None
