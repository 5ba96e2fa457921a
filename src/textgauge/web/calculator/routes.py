"""The routes of the Calculator page."""

from fastapi import APIRouter

router = APIRouter(tags=["Calculator"])
