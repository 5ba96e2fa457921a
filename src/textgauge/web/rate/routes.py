"""The routes of the Rate page."""

from fastapi import APIRouter

router = APIRouter(tags=["Rate"])
