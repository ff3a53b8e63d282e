import { minutes } from './minutes.mjs'
import { slug } from './slug.mjs'

export const describePost = ({ title, text }) => `/${slug(title)} (${minutes(text)} min)`
