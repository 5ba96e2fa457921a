"""The routes of the Runs page."""

from fastapi import APIRouter

router = APIRouter(tags=["Runs"])
