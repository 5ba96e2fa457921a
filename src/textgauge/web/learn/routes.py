"""The routes of the Learn page."""

from fastapi import APIRouter

router = APIRouter(tags=["Learn"])
