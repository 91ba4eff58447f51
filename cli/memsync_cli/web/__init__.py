"""The web page of ``memsync ui``: a front end on ``memsync.api``, rendered on the server.

A request passes ``server.py``, and ``server.py`` hands it to ``pages.py`` or, if it is a change, to
``actions.py``. Every page works without ``static/page.js``, which adds keys and keeps it current.
"""
