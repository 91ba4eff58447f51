"""Whom a note is for."""

PROJECT = "project"  # one project, on all of the user's machines
EVERYWHERE = "everywhere"  # all of the user's projects. It is also the name of their project
TEAM = "team"  # whoever has the repository
ALL_PROJECTS = "all-projects"  # the project of a folder that the client uses in every checkout

# No note of a folder can be under `team/`, so that names the team's where two have one name.
TEAM_PREFIX = f"{TEAM}/"


def place_of(scope: str) -> str:
    """What the notes of a wider scope have in the place of a checkout's path."""
    return f"{scope}:"
