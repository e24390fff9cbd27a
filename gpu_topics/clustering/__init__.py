"""From unit vectors to leaves, their merge order and their landmarks."""
