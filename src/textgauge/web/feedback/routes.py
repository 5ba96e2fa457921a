"""The routes of the Feedback page."""

from fastapi import APIRouter

router = APIRouter(tags=["Feedback"])
