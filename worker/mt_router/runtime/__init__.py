"""What every long-running command needs: logs, metrics, health, reloading and a clock."""
