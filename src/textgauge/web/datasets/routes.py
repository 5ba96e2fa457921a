"""The routes of the Data sets page."""

from fastapi import APIRouter

router = APIRouter(tags=["Data sets"])
