"""Results for people: terminal text, pages and the leaderboard."""
