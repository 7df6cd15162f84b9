"""How the site runs under gunicorn, so that a slow client delays only itself."""
