"""What the bot posts to Slack: cards, their threads and charts, and the weekly digest."""
